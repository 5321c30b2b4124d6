"""The worlds of the planning circuits: one that replays, one to explore, one to cross, and one to live in.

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

# With planned routes this world lies within that of the loops (world.py). At each of their steps
# the animal arrives somewhere and looks about. Once the loops have an outcome to head for, the
# planner's levels decide in turn, and the step is held open until level 0 has made the move.
# The tables of the maze have a column for each phase.
LIFE = """
looking = int(t > look_at and t < look_at + dt) : 1 (constant over dt)
checking = int(deciding == 0 and t > compete_at) : 1 (constant over dt)
position : integer
found : integer       # the outcome that lies there, or -1
reached : integer     # where the last move has led
arrived : boolean
waiting : boolean     # for the planner to begin
goal : integer        # the outcome that it heads for
deciding : integer    # a level, or -1
crossed : 1           # the levels whose node has changed
roaming : 1           # whether it has been surprised, and has not slept since
rested : 1
began : 1
moved : 1
failed : boolean      # a competition that never ends is held once more
stalled : boolean
ready : 1
winner : 1
look_at : second
clear_until : second
compete_at : second
action : integer (linked)
dreaming : 1 (constant)
imagined : integer (constant)  # in a dream, the place of its goal
phase : integer (constant)
cluster_time : second (constant)  # in which values spread across its largest cluster
"""

ON_STEP = """
walking = outcome_at(state_pre * second) < 0
starting = walking and moves_pre == 0
position_post = int(starting) * state_pre + int(not starting) * reached_post
found_post = int(outcome_in(position_post * second, phase_post))
goal_post = int(not starting) * (goal_post + 2) - 2
arrived_post = True
waiting_post = walking
done_pre = done_pre or dreaming_post > 0 or (starting and rested_post < 0.5)
"""

ARRIVES = "arrived"

ON_ARRIVAL = """
arrived = False
look_at = t + dt / 2 + (1 - dreaming) * sight_time - dreaming * 2 * dt
"""

PLANS = """
(waiting and not arrived and action >= 0 and t > look_at + 3 * dt)
or (deciding >= 0 and ((t > compete_at and ready > 0) or t > compete_at + patience))
"""

# A roaming animal plans at level 0 alone, and anew for each step.
ON_PLAN = """
began = int(waiting)
stalled = failed and ready == 0
failed = ready == 0 and not waiting
moved = int(deciding == 0 and not failed)
roaming += began * ((1 - dreaming) * int(rested < 0.5) - roaming)
anew = int(action != goal)
highest = (1 - roaming) * (clip(crossed + anew * levels, 1, levels) - 1)
deciding = int(began * highest + (1 - began) * (deciding - 1 + int(failed)))
fresh = clip(1 - began + anew + roaming, 0, 1)
goal = action
waiting = False
clear_until = t + dt / 2 + fresh * clear_time
compete_at = clear_until + fresh * (roaming * value_time + (1 - roaming) * cluster_time) + path_time
row = position * second
slips = (1 - dreaming) * int(rand() < slip)
stray = neighbour((first_way(row, phase) + floor(rand() * ways_out(row, phase))) * second, phase)
reached += int(moved * (slips * stray + (1 - slips) * winner - reached))
"""

# An outcome is consumed in a state of its own. A roaming animal keeps its option.
STEER = """
due = began_pre * close_at_post + (1 - began_pre) * due
close_at_post = moved_pre * clip(due, t + dt / 2, never) + (1 - moved_pre) * never
real = outcome_in(reached_pre * second, phase_pre)
dreamt = int(reached_pre == imagined_pre) * (goal_pre + 1) - 1
taken = dreaming_pre * dreamt + (1 - dreaming_pre) * real
ends = int(moved_pre > 0 and taken >= 0)
following_post += int(moved_pre * (ends * (states + taken) + (1 - ends) * reached_pre - following_post))
over_post = over_post and ends == 0
decided_in_post += int(roaming_pre * (unit_at(following_post * second, control_post) - decided_in_post))
stalled_post = stalled_post or stalled_pre
done_post = done_post or stalled_pre
"""

HELD_STEP = "due : second"
RESTED = "rested_post = rested_pre : 1 (summed)"
UNTAUGHT = "taught_post *= 1 - roaming_pre"

# A dreaming animal may take any move that is on its map.
NO_DOORS = "offered_post = dreaming_pre"
DOOR = "offered_post += (1 - dreaming_pre) * int(position_pre == origin) * is_open(door * second, phase_pre)"
DOORS = """
origin : integer (constant)
door : integer (constant)
"""

# Sleep gives each state its node at every level, and its anchor among the loops' units. A synapse for
# each state holds those, as a `shift` from what the world would show without them.
OWN_LEVEL = LEVEL + "before : integer"
NO_NODE = """
before_post = shown_post
shown_post = -2
parent_shown_post = -1
"""
NODE = """
shown_post += int(position_pre == origin) * shift
parent_shown_post += int(position_pre == origin) * shift_above
"""
CROSSED = "crossed_post = int(shown_pre != before_pre) : 1 (summed)"
RESTING = "wanted_post = int(roaming_pre > 0 and level_post > 0) * (shown_post + 3) - 3"
ANCHOR = """
shown_post += int(state_pre == origin) * shift
taught_post += -int(state_pre == origin) * shift_above
"""
SHUNTED_ANCHOR = """
own_node_post += int(state_pre == origin) * shift
node_above_post += int(state_pre == origin) * shift_above
"""
SHIFTS = """
origin : integer (constant)
shift : integer (constant)
shift_above : integer (constant)
"""

PARAMETERS = {
    "drift": 0.01,  # chosen: the share by which an animal's values may still change as it decides
    "spreading": 1.0,  # chosen: once it has slept, the τ that it waits for each state of a cluster
    "replayed": 400,  # chosen: steps for each state, from which sleep teaches OFC's upper levels
    "patience": 3 * second,  # chosen: a decision that takes longer ends the trip with a fault
    "exploration": 2400,  # chosen: steps of the random walk for each state of the world
    "precision": 1e-7,  # chosen: to which values settle when there is no noise to hide in
}
