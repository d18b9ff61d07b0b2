"""The numbers by which kernels and Python name curves and the fates of runs. Importing this does not load Numba."""

CURVES = ("tanh", "sigmoid", "logistic", "linear", "relu", "clip", "deadzone", "step", "sign")
TANH, SIGMOID, LOGISTIC, LINEAR, RELU, CLIP, DEADZONE, STEP, SIGN = range(len(CURVES))
MAX_SLOPES = (1.0, 0.5, 0.25, 1.0, 1.0, 1.0, 1.0, float("inf"), float("inf"))
# For the curves without a corner, (a, b, c) such that g' = a + b (g - c) (1 - g), which is exactly 0 at saturation.
SMOOTH_SLOPES = ((0.0, 1.0, -1.0), (0.0, 2.0, 0.0), (0.0, 1.0, 0.0), (1.0, 0.0, 0.0))

# RESTING is SETTLED before its stability is known. STIFF asks for the run to go on under an implicit method.
SETTLED, ENDED, OSCILLATING, DIVERGED, OUT_OF_STEPS, SADDLE, ROUNDING, RESTING, STIFF, RUNNING = range(10)
