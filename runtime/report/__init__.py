"""Results as a run folder: tables, figures and the report, each under the study's disclosure policy."""

from .disclosure import Policy, Table, policy_for, release, release_notice
from .folder import Written, write_results
from .summary import Summary
from .topics.characteristics import values_needed
from .topics.flow import attrition_table
from .topics.quality import quality_table
