from .outcomes import Labels, labels
