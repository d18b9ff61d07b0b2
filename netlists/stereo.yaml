# Neither image shows anything alone. Together they hold a disc above a plate above a background.
title: Depth from a random-dot stereo pair
problem:
  kind: stereo
  left: stereo_left.png
  right: stereo_right.png
  disparities: 8
