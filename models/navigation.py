"""The worlds of the planning circuits: one that replays, one to explore, and one to cross.

None sees a value. Tables are TimedArrays with one row, of one second, for each state.
"""

from brian2 import second

CONVENTIONS = 2

# The sequences to replay lie on a tape.
REPLAY = """
shown : integer
position : integer
upcoming : integer (linked)
"""

NEXT_ITEM = """
shown = upcoming
position = clip(position + 1, 0, last_position)
"""

# A random walk. Now and then, and at a dead end, the animal is put down somewhere else.
EXPLORATION = """
state : integer
walked : 1
"""

WANDER = """
row = state * second
walked = int(ways(row) > 0 and t_in_timesteps % bout > 0)
luck = rand()
ahead = neighbour((first_way(row) + floor(luck * ways(row))) * second)
state = int(walked * ahead + (1 - walked) * floor(luck * states))
"""

# Each option is replayed to its end from one state after another.
OPTION = """
state : integer
shown : integer
age : integer
replays : integer
walked : 1
channel : integer (constant)
"""

REPLAY_OPTION = """
walked = int(state >= 0 and ends(state * second, channel) == 0 and age < longest)
row = (state * channels + channel) * second
luck = rand()
state = int(walked * successor(row, BRANCH) + (1 - walked) * origin(replays % origins * second))
replays += int(1 - walked)
age = int(walked) * (age + 1)
shown = int(state >= 0) * (channel * states + state + 1) - 1
"""

EXPLORED_LEVEL = """
shown = int(unit_at(state * second, level)) : integer (constant over dt)
level : integer (constant)
state : integer (linked)
"""

# Levels decide in turn, from the highest whose node has changed down to level 0, whose choice
# is the move. A level that has a new subgoal first clears its values and lets them settle.
TRIP = """
state : integer
goal : integer
steps : integer       # starts at -1, so that the first tick begins the trip
deciding : integer
done : boolean
stalled : boolean
ready : 1             # whether the deciding level has a winner
winner : 1
clear_until : second
compete_at : second
final_goal : integer (constant)
switch_after : integer (constant)
limit : integer (constant)
value_time : second (constant)
path_time : second (constant)
"""

DECIDED = "steps < 0 or (t > compete_at and ready > 0) or t > compete_at + patience"

# LEVELS_APART(a, b) counts the levels at which two states lie in different nodes.
# `further_wait` is 0, unless areas have been added or made slower.
ON_DECISION = """
starting = steps < 0
stalled = ready == 0 and not starting
moving = deciding == 0 and not (starting or stalled)
following = state + int(moving) * (int(winner) - state)
crossed = LEVELS_APART(state, following)
state = following
steps += int(moving or starting)
switching = goal != final_goal and (steps == switch_after or state == goal)
goal += int(switching) * (final_goal - goal)
changed = crossed + (levels + 1) * int(starting or switching)
highest = clip(changed, 0, LEVELS_APART(state, goal)) - 1
deciding += int(moving or starting) * (highest + 1 - deciding) - 1
fresh = int(not moving or changed - 1 > highest)
clear_until = t + dt / 2 + fresh * clear_time
compete_at = clear_until + fresh * value_time + path_time + further_wait
done = stalled or state == goal or steps >= limit
"""

READOUT = """
won = int(r_pre > 0.75 * full_rate and level == deciding_post) : 1
ready_post = won : 1 (summed)
winner_post = won * unit : 1 (summed)
level : integer (constant)
unit : 1 (constant)
"""

# The world's signals to each level.
LEVEL = """
clear = int(level == deciding and t < clear_until) : 1 (constant over dt)
loading = int(level == deciding and t < compete_at) : 1 (constant over dt)
idle = int(shown == wanted) : 1 (constant over dt)
shown : integer
parent_shown : integer
wanted : integer
pool : 1
level : integer (constant)
deciding : integer (linked)
clear_until : second (linked)
compete_at : second (linked)
"""

ON_LEVEL = """
shown_post = int(unit_at(state_pre * second, level_post))
parent_shown_post = int(unit_at(state_pre * second, level_post + 1))
wanted_post = int(unit_at(goal_pre * second, level_post))
"""

LOADING = "loading_post = loading_pre : 1 (summed)"

PARAMETERS = {
    "patience": 3 * second,  # chosen: a decision that takes longer ends the trip with a fault
    "exploration": 2400,  # chosen: steps of the random walk for each state of the world
    "precision": 1e-7,  # chosen: to which values settle when there is no noise to hide in
}
