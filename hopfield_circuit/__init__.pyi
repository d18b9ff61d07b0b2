from .circuit import Circuit as Circuit
from .circuit import Constant as Constant
from .circuit import Cyclic as Cyclic
from .circuit import Drive as Drive
from .circuit import Geometric as Geometric
from .circuit import Kronecker as Kronecker
from .circuit import Linear as Linear
from .circuit import Penalty as Penalty
from .circuit import Piecewise as Piecewise
from .circuit import Products as Products
from .circuit import Pulse as Pulse
from .circuit import Ramp as Ramp
from .circuit import Record as Record
from .circuit import Settings as Settings
from .circuit import Sine as Sine
from .circuit import Sparse as Sparse
from .circuit import Step as Step
from .errors import HopfieldError as HopfieldError
from .errors import InputError as InputError
from .errors import SimulationError as SimulationError
from .simulation import Result as Result
from .simulation import Status as Status
from .simulation import Trace as Trace
from .simulation import analyze as analyze
from .simulation import operating_point as operating_point
from .simulation import simulate as simulate

__version__: str
