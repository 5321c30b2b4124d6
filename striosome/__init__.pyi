from .api.discover import Discovery as Discovery
from .api.discover import discover as discover
from .api.fit import Fit as Fit
from .api.fit import fit as fit
from .api.learn import learn as learn
from .api.learn_result import Learning as Learning
from .api.plan import Plans as Plans
from .api.plan import plan as plan
from .api.planner import PlannerCircuit as PlannerCircuit
from .api.planner import planner as planner
from .api.score import Scores as Scores
from .api.score import score as score
from .errors import InputError as InputError
from .experiments.reproduce import Reproduction as Reproduction
from .experiments.reproduce import reproduce as reproduce
from .model_files import copy_models as copy_models
from .tasks import Intervention as Intervention
from .tasks import Outcome as Outcome
from .tasks import Phase as Phase
from .tasks import Task as Task
from .tasks import load_task as load_task
from .tasks.environment import TaskEnv as TaskEnv
from .worlds import Hierarchy as Hierarchy
from .worlds import World as World
from .worlds import load_hierarchy as load_hierarchy
from .worlds import load_world as load_world

__version__: str
