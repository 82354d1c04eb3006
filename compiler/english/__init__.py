
from .passage import Grid, Passage
