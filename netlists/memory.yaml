title: Associative memory of four letters, recalled from noisy and partial cues
params:
  flip: 0.15
network:
  kind: memory
  images: [memory_h.png, memory_t.png, memory_x.png, memory_o.png]
  rule: projection   # the letters are too alike for hebbian
  flip: flip
  hide: 0.2
  steps: 10
