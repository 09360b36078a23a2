from .base import Family as Family
from .effects.correlation import Correlation as Correlation
from .effects.means import Studies as Studies
from .effects.means import TStatistic as TStatistic
from .effects.means import Welch as Welch
from .effects.proportion import Proportion as Proportion
from .glm.family import GLM as GLM
from .linear.family import Linear as Linear
