from .discovery import Discovery as Discovery
from .discovery import discover as discover
from .errors import InputError as InputError
from .fitting import Fit as Fit
from .fitting import fit as fit
from .learning import Learning as Learning
from .learning import learn as learn
from .model_files import copy_models as copy_models
from .planning import Plans as Plans
from .planning import plan as plan
from .reproduction import Reproduction as Reproduction
from .reproduction import reproduce as reproduce
from .scoring import Scores as Scores
from .scoring import score as score
from .tasks import Intervention as Intervention
from .tasks import Outcome as Outcome
from .tasks import Phase as Phase
from .tasks import Task as Task
from .tasks import World as World
from .tasks import load_task as load_task
from .tasks import load_world as load_world
from .tasks.environment import TaskEnv as TaskEnv

__version__: str
