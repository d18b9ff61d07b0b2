# The scene holds the model, turned by 50 degrees and shifted, with one point missing and eight of clutter.
title: A 12-point model, found in a cluttered scene
problem:
  kind: recognition
  model: recognition_model.csv
  scene: recognition_scene.csv
