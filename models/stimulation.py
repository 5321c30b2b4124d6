"""The experimenter's lesions and pulses. The stimulator has one unit for each timed protocol."""

CONVENTIONS = 2

# Added to a population that is intervened on. Its drive becomes
#     left * (drive + stimulation + pulse) + (1 - left) * resting
ADJUSTABLE = """
left = efficacy * clip(1 - dimming, 0, inf) : 1
dimming : 1
pulse : Hz
efficacy : 1 (constant)
stimulation : Hz (constant)
resting : Hz (constant)
"""

# A pulse that ends within a tick is on for that share of it.
STIMULATOR = """
on = int(t > onset) * clip((onset + duration - t) / dt + 0.5, 0, 1) : 1 (constant over dt)
onset : second
duration : second (constant)
probability : 1 (constant)
at_choice : 1 (constant)
protocol : integer (constant)
"""

# A pulse starts as the step's teaching does or, for a choice, as the decision begins.
ON_STEP = """
row = (state_pre * channels + action_pre) * second
due = int(action_pre >= 0) * triggered(row, protocol_post) + int(action_pre < 0) * at_choice_post
start = int(action_pre >= 0) * teach_at_pre + int(action_pre < 0) * (began_at_pre + dt / 2)
onset_post += due * int(rand() < probability_post) * (start - onset_post)
"""

PULSE = """
pulse_post = on_pre * amount : Hz (summed)
dimming_post = on_pre * (1 - scale) : 1 (summed)
amount : Hz (constant)
scale : 1 (constant)
"""

PARAMETERS = {
    "slower_choice": 1.0,  # derived: pulses during a decision stretch with the time that it takes
}
