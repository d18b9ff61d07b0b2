from .converters import staircase as staircase
from .energy_landscape import landscape as landscape
from .overview import summary as summary
from .pictures import answer as answer
from .style import save as save
from .transient import energy as energy
from .transient import outputs as outputs
