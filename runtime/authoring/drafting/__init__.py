"""A first study: drafted from a folder of data, or copied from those that ship."""

from .files import copy_example, write_draft
