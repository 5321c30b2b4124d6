"""A subject's trials in place of the task's chance, and electrodes that read each decision.

The world shows the subject's state and the competition runs. Then the subject's option is taken,
whatever has won, and the subject's reward is paid. Reference: `tabular.subjects`.
The trials are TimedArrays with one row, of one second, for each decision.
"""

CONVENTIONS = 2

WORLD = """
decision : integer  # the row that is under way
winner : integer    # the option that won its competition
lapse : 1           # the discount from the decision to its reward
last_decision : integer (constant)  # exclusive
"""

# Before each move, in place of `world.NEW_EPISODE`.
NEXT_DECISION = """
decision += int(ended)
first_state = int(subject_state(decision * second))
"""

ON_MOVE = "done = decision >= last_decision"

ON_CHOICE = """
winner = action
action = int(subject_channel(decision * second))
"""

# After `world.BRANCHING`: an option's last step leads where it led the subject.
BRANCHING = """
trial = decision * second
arrives = acting * ends(row)
following = int(arrives * subject_following(trial) + (1 - arrives) * following)
over = following < 0 or arrives * subject_ends(trial) > 0
"""

# After all that the world does for a step. None of the task's own payments is due.
PAYMENT = """
payer = -1
wait = subject_wait(trial)
lapse = DISCOUNT
felt = ended * subject_reward(trial)
reward = felt * lapse * unit_rate
intake = ended * subject_intake(trial)
"""

# The planner learns the whole payment as the task's first outcome.
TASTE = "got_post = int(j == 0) * felt_pre * lapse_pre"

NEWS = """
told_post = subject_told(decision_pre * second, channel_post)
amount = subject_forgone(decision_pre * second, channel_post)
news_post = amount * UTILITY * lapse_pre * unit_rate_pre
"""

# An electrode for each option of each level, and of the planner. It is read as sensing ends, before
# premotor cortex answers back. It also notes the input with which that option is about to compete,
# and its noise.
VALUE_ELECTRODE = """
value = d1 + gpe + plan : Hz
noise = thalamus_noise + acc_noise : 1
log_odds = thalamus_odds + acc_odds : 1
here = state : integer (constant over dt)
d1 : Hz
gpe : Hz
plan : Hz
thalamus_noise : 1
acc_noise : 1
thalamus_odds : 1
acc_odds : 1
state : integer (linked)
go_at : second (linked)
"""

_NOISE = "input_noise_post = excitability_pre : 1 (summed)\n"

FROM_THALAMUS = _NOISE + "input_odds_post = urge_pre - gpi_pre / temperature_pre : 1 (summed)"
FROM_ACC = _NOISE + "input_odds_post = urge_pre + value_pre / weighed_temperature_pre : 1 (summed)"

SENSED = "t > go_at and t < go_at + dt"

# One for each level counts the spikes that dopamine gains or loses from teaching on. It is read as
# an option ends.
ERROR_ELECTRODE = """
dspikes/dt = int(t > teach_at) * dopamine : 1
dopamine : Hz
ended : 1 (linked)
teach_at : second (linked)
close_at : second (linked)
"""

ENDED = "t > close_at and ended > 0"
