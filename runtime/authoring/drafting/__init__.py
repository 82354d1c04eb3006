"""A first study: drafted from its data, or copied from those that ship."""

from .files import copy_example, write_draft
