"""The world of a learning task. It shows the state, pays, paces each step and reads the
premotor units. It never sees a value.

A step has these phases: sense and choose, if a decision is due; look ahead, if the top level
learns here; settle; teach; and a tail, in which dopamine returns to its baseline.
The task's tables are TimedArrays with one row, of one second, for each state.
"""

from brian2 import Hz, ms, second

CONVENTIONS = 2

WORLD = """
state : integer
action : integer      # the option being executed, or -1 during a decision
decided_in : integer  # the controlling level's node at its last decision
chosen : boolean      # whether this step began with a decision
moves : integer
episode : integer
done : boolean
stalled : boolean
reward : Hz
drug : Hz
waited : integer      # steps of no-go at the start
control : integer     # the level that decides; the planner is the one above the top
premotor_winners : 1  # how many units of each competition are above threshold, and which
premotor_winner : 1
acc_winners : 1
acc_winner : 1
arbiter_winners : 1
arbiter_winner : 1
go_at : second
look_until : second
teach_at : second
episodes : integer (constant)
soft : boolean (constant)  # whether the levels compete for each decision
drug_bias : Hz (constant)
sense_time : second (constant)
look_time : second (constant)
settle_time : second (constant)
tail_time : second (constant)
"""

CHOOSES = "t > go_at and (premotor_winners + acc_winners == 1 or t > go_at + patience)"

ON_CHOICE = """
stalled = premotor_winners + acc_winners != 1
done = stalled
action = int(premotor_winner + acc_winner) * int(not stalled)
waited = 0
decided_in = int(unit_at(state * second, control))
"""

ARBITRATES = "control < 0 and t > go_at and arbiter_winners == 1"

ON_ARBITRATION = "control = int(arbiter_winner)"

MOVES = "t > teach_at + teach_time + tail_time - dt"

# `episode` starts at -1, so that the first tick begins the first episode.
ON_MOVE = """
row = (state * channels + action) * second
luck = rand()
following = int(successor(row, BRANCH))
moves += int(outcome_at(state * second) < 0)
waited += int(following == state and action == no_go)
walking = following >= 0 and outcome_at(following * second) < 0
over = episode < 0 or following < 0 or (walking and moves >= cap)
episode += int(over)
done = episode >= episodes
moves *= int(not over)
state = int(over) * first_state + int(not over) * following
here = state * second
renewed = decides(here, control) > 0 and unit_at(here, control) != decided_in
blocked = walking and available(here, action) == 0
chosen = over or renewed or blocked or waited >= span(control * second)
control -= int(chosen and soft) * (control + 1)
action = int(not chosen) * (int(walking) * action + int(not walking) * int(outcome_at(here))) - int(chosen)
reward = 0 * Hz
"""

# After either event. Times fall between ticks, so that no rounding moves a phase.
SCHEDULE = """
now = t + dt / 2
deciding = int(action < 0)
go_at = now + sense_time + never * (1 - deciding)
look_until = now + look_time * looks(state * second) * (1 - deciding)
teach_at = look_until + settle_time + never * deciding
drug = drug_bias * biased(state * second, clip(action, 0, channels))
"""

PAYMENT = """
amount : Hz (constant)
paid_in : integer (constant)
"""

ON_PAYMENT = "reward_post += amount * int(state_pre == paid_in)"

READOUT = """
input_winners_post = int(r_pre > threshold) : 1 (summed)
input_winner_post = entry * int(r_pre > threshold) : 1 (summed)
entry : 1 (constant)
"""

# The world's signals to each level.
LEVEL = """
go = int(level == control and t > go_at) : 1 (constant over dt)
look = int(level == top and t < look_until) : 1 (constant over dt)
teach = taught * int(t > teach_at and t < teach_at + teach_time) : 1 (constant over dt)
shown : integer
taught : 1
level : integer (constant)
control : integer (linked)
go_at : second (linked)
look_until : second (linked)
teach_at : second (linked)
"""

ON_LEVEL = """
shown_post = int(unit_at(state_pre * second, level_post))
taught_post = teaches(state_pre * second, level_post)
"""

PARAMETERS = {
    "teach_time": 20 * ms,  # chosen: about the delay from a weight to dopamine
    "residual": 4e-4,  # chosen: the share of a transient that may outlast a settling phase
    "leak": 4e-3,  # chosen: the share of a dopamine response that may outlast the tail
    "threshold": 20 * Hz,  # chosen: a premotor unit above it, alone, is the choice
    "patience": 20 * second,  # chosen: a decision that takes longer is reported as a fault
    "never": 1e9 * second,
}
