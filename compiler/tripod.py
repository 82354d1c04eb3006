"""The TRIPOD+AI checklist (Collins and colleagues, BMJ 2024;385:e078378): 27 items in 52 rows, and who fills each."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Item:
    number: str
    section: str
    topic: str
    source: Literal["plan", "run", "author"]
    key: str | None = None  # where the author writes it in the `study` block
    applies: Literal["development", "evaluation", "both"] = "both"


ITEMS = (
    Item("1", "Title", "Title", "author"),
    Item("2", "Abstract", "Abstract", "author", "abstract"),
    Item("3a", "Introduction", "Background and rationale", "author", "background"),
    Item("3b", "Introduction", "Target population and intended use", "author", "intended_use"),
    Item("3c", "Introduction", "Known health inequalities", "author", "inequalities"),
    Item("4", "Introduction", "Objectives", "author", "objective"),
    Item("5a", "Methods", "Source of the data", "author", "data_source"),
    Item("5b", "Methods", "Study dates", "plan", "dates"),
    Item("6a", "Methods", "Setting and centres", "author", "setting"),
    Item("6b", "Methods", "Eligibility", "plan"),
    Item("6c", "Methods", "Treatments received", "author", "treatments"),
    Item("7", "Methods", "Data preparation", "plan"),
    Item("8a", "Methods", "Outcome and horizon", "plan"),
    Item("8b", "Methods", "Who assessed the outcome", "author", "outcome_assessors"),
    Item("8c", "Methods", "Blinding of outcome assessment", "author", "blinding"),
    Item("9a", "Methods", "Choice of predictors", "author", "predictor_choice", "development"),
    Item("9b", "Methods", "Predictors and their timing", "plan"),
    Item("9c", "Methods", "Who assessed the predictors", "author", "predictor_assessors"),
    Item("10", "Methods", "Sample size", "run"),
    Item("11", "Methods", "Missing data", "plan"),
    Item("12a", "Methods", "How the data were partitioned", "plan", applies="development"),
    Item("12b", "Methods", "Coding of predictors", "plan", applies="development"),
    Item("12c", "Methods", "Model building and internal validation", "plan", applies="development"),
    Item("12d", "Methods", "Plan for differences between sites", "plan"),
    Item("12e", "Methods", "Measures of performance", "plan"),
    Item("12f", "Methods", "Model updating", "plan", applies="evaluation"),
    Item("12g", "Methods", "How predictions were made", "plan", applies="evaluation"),
    Item("13", "Methods", "Class imbalance", "plan"),
    Item("14", "Methods", "Fairness", "author", "fairness"),
    Item("15", "Methods", "Model output and cut-offs", "plan", applies="development"),
    Item("16", "Methods", "Development against evaluation data", "plan"),
    Item("17", "Methods", "Ethical approval", "author", "ethics"),
    Item("18a", "Open science", "Funding", "author", "funding"),
    Item("18b", "Open science", "Conflicts of interest", "author", "interests"),
    Item("18c", "Open science", "Protocol", "author", "protocol"),
    Item("18d", "Open science", "Registration", "author", "registration"),
    Item("18e", "Open science", "Data sharing", "author", "data_sharing"),
    Item("18f", "Open science", "Code sharing", "author", "code_sharing"),
    Item("19", "Patient and public involvement", "Patient and public involvement", "author", "public_involvement"),
    Item("20a", "Results", "Flow of participants", "run"),
    Item("20b", "Results", "Characteristics of participants", "run"),
    Item("20c", "Results", "Case mix against the development data", "run", applies="evaluation"),
    Item("21", "Results", "Participants and events in each analysis", "run"),
    Item("22", "Results", "The full model", "run", applies="development"),
    Item("23a", "Results", "Performance, with subgroups", "run"),
    Item("23b", "Results", "Performance across sites", "run"),
    Item("24", "Results", "Results of updating", "run", applies="evaluation"),
    Item("25", "Discussion", "Interpretation", "author", "interpretation"),
    Item("26", "Discussion", "Limitations", "author", "limitations"),
    Item("27a", "Discussion", "Poor or unavailable inputs in use", "author", "poor_inputs", "development"),
    Item("27b", "Discussion", "What users must do and know", "author", "user_skills", "development"),
    Item("27c", "Discussion", "Next steps", "author", "next_steps"),
)

PROSE_KEYS = tuple(item.key for item in ITEMS if item.key)
