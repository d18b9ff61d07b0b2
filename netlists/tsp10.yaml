title: The ten cities of Hopfield and Tank (1985)
# The shortest tour is 1-3-2-10-9-8-7-6-5-4, of length 2.690671.
problem:
  kind: tsp
  circuit: derived  # or original, for their energy and parameters
  coordinates:  # as printed by Wilson and Pawley (1988)
    - [0.4000, 0.4439]
    - [0.2439, 0.1463]
    - [0.1707, 0.2293]
    - [0.2293, 0.7610]
    - [0.5171, 0.9414]
    - [0.8732, 0.6536]
    - [0.6878, 0.5219]
    - [0.8488, 0.3609]
    - [0.6683, 0.2536]
    - [0.6195, 0.2634]
