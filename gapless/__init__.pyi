from .api import color as color
from .api import decompose as decompose
from .api import group as group
from .api import induce as induce
from .api import lowest as lowest
from .api import sets as sets
from .api import trees as trees
from .commands.entropy_stream import iter_sets as iter_sets
from .commands.entropy_stream import iter_trees as iter_trees
from .estimators.arbogodai import ArbogodaiClassifier as ArbogodaiClassifier
from .estimators.grouper import CategoryGrouper as CategoryGrouper
from .estimators.hierarchy import HierarchyClassifier as HierarchyClassifier
from .instances.builtin import list_instances as list_instances
from .instances.generators import generate as generate
from .instances.models import ArbogodaiTree as ArbogodaiTree
from .instances.models import Hierarchy as Hierarchy
from .problems.errors import InputError as InputError
from .problems.errors import SolverError as SolverError
from .problems.result import Result as Result
from .study.bench import bench as bench
from .study.report import report as report
from .study.validation import load_result as load_result
from .verification.verify import verify as verify

__version__: str
