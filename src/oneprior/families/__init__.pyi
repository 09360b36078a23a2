from .base import Family as Family
from .custom import Custom as Custom
from .glm.family import GLM as GLM
from .linear.family import Linear as Linear
