"""What there is in the health system. The codes are real; the frequencies are invented."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Borough:
    share: float
    mean_age: float  # when the records open
    deprivation: float  # added to the log odds of every condition
    ethnicities: tuple[float, ...]  # shares of ETHNICITIES
    leaving: float  # the rate per year at which patients move away


ETHNICITIES = ("White", "Black", "Asian", "Mixed", "Other", None)
BOROUGHS = {
    "Lambeth": Borough(0.27, 44, 0.15, (0.52, 0.24, 0.07, 0.07, 0.04, 0.06), 0.02),
    "Southwark": Borough(0.26, 46, 0.05, (0.50, 0.25, 0.09, 0.06, 0.05, 0.05), 0.017),
    "Lewisham": Borough(0.22, 47, 0.0, (0.50, 0.26, 0.08, 0.07, 0.03, 0.06), 0.014),
    "Croydon": Borough(0.25, 51, -0.2, (0.48, 0.19, 0.16, 0.06, 0.02, 0.09), 0.009),
}


@dataclass(frozen=True)
class Condition:
    codes: tuple[tuple[str, str], ...]  # each form's ICD-10 and ICD-9-CM code; the first is the commonest
    lifetime_risk: float  # with nothing to raise it, and if nobody died
    onset: tuple[float, float]  # mean and standard deviation of age
    drugs: tuple[str, ...] = ()
    raised_by: dict[str, float] = field(default_factory=dict)  # odds ratios of conditions earlier in CONDITIONS
    crises_per_year: float = 0.0
    minor: bool = False  # it adds nothing to the need for care

    @property
    def psychiatric(self) -> bool:
        return self.codes[0][0].startswith("F")


CONDITIONS = {
    "anxiety": Condition((("F41.1", "300.02"), ("F41.0", "300.01")), 0.12, (35, 15), ("sertraline",), {}, 0.03),
    "depression": Condition(
        (("F32.1", "296.22"), ("F32.0", "296.21"), ("F33.1", "296.32")),
        0.16,
        (40, 16),
        ("sertraline", "citalopram", "mirtazapine"),
        {"anxiety": 3},
        0.08,
    ),
    "alcohol": Condition(
        (("F10.2", "303.90"), ("F10.1", "305.00")), 0.05, (40, 12), ("thiamine",), {"depression": 2}, 0.15
    ),
    "personality": Condition((("F60.3", "301.83"),), 0.015, (27, 8), (), {"depression": 3}, 0.6),
    "bipolar": Condition((("F31.9", "296.80"),), 0.015, (31, 11), ("lithium", "quetiapine"), {"depression": 2}, 0.4),
    "acute_psychosis": Condition((("F23.9", "298.8"),), 0.012, (28, 9), ("risperidone",), {"alcohol": 2}, 0.3),
    "schizophrenia": Condition(
        (("F20.0", "295.30"), ("F20.9", "295.90")),
        0.03,
        (32, 11),
        ("olanzapine", "risperidone", "aripiprazole", "clozapine", "haloperidol", "flupentixol"),
        {"acute_psychosis": 15, "alcohol": 2},
        0.5,
    ),
    "multiple_sclerosis": Condition((("G35", "340"),), 0.03, (36, 10), ("interferon beta-1a", "baclofen")),
    "hypertension": Condition(
        (("I10", "401.9"),), 0.42, (60, 13), ("amlodipine", "ramipril", "bisoprolol"), {"alcohol": 1.5}
    ),
    "diabetes": Condition(
        (("E11.9", "250.00"), ("E11.2", "250.40")),
        0.15,
        (60, 13),
        ("metformin", "gliclazide", "insulin glargine"),
        {"hypertension": 2, "schizophrenia": 2},
    ),
    "ischaemic": Condition(
        (("I25.1", "414.01"), ("I20.9", "413.9"), ("I21.9", "410.90")),
        0.12,
        (68, 12),
        ("atorvastatin", "aspirin", "simvastatin"),
        {"hypertension": 2, "diabetes": 2},
    ),
    "atrial_fibrillation": Condition((("I48.9", "427.31"),), 0.1, (75, 10), ("warfarin",), {"hypertension": 1.7}),
    "kidney_disease": Condition((("N18.3", "585.3"), ("N18.4", "585.4")), 0.12, (73, 11), (), {"diabetes": 2.5}),
    "heart_failure": Condition(
        (("I50.0", "428.0"), ("I50.1", "428.1"), ("I50.9", "428.9")),
        0.08,
        (73, 11),
        ("furosemide", "bisoprolol"),
        {"ischaemic": 3, "atrial_fibrillation": 2.5, "diabetes": 1.8, "kidney_disease": 1.5},
    ),
    "copd": Condition((("J44.9", "496"), ("J44.1", "491.21")), 0.11, (65, 11), ("tiotropium",), {"schizophrenia": 2}),
    "arthritis": Condition((("M17.9", "715.96"), ("M16.9", "715.95")), 0.25, (64, 12), ("naproxen",)),
    "anaemia": Condition((("D50.9", "280.9"),), 0.1, (58, 20), ("ferrous sulfate",), {"kidney_disease": 2}),
    "cancer": Condition((("C18.9", "153.9"), ("C34.9", "162.9"), ("C67.9", "188.9")), 0.14, (72, 12)),
    "dementia": Condition(
        (("F00.1", "331.0"), ("F01.9", "290.40")),
        0.2,
        (80, 9),
        ("donepezil", "memantine"),
        {"diabetes": 1.4, "schizophrenia": 2},
    ),
    "delirium": Condition((("F05.9", "293.0"),), 0.08, (68, 17), (), {"dementia": 3, "alcohol": 2, "schizophrenia": 3}),
    "mild_cognitive": Condition((("F06.7", "331.83"),), 0.03, (70, 12), (), {"schizophrenia": 3}, minor=True),
    "asthma": Condition((("J45.9", "493.90"),), 0.1, (25, 16), ("salbutamol",), minor=True),
    "hypothyroidism": Condition((("E03.9", "244.9"),), 0.1, (52, 15), ("levothyroxine",), minor=True),
    "chest_pain": Condition((("R07.4", "786.50"),), 0.2, (45, 15), minor=True),
    "colitis": Condition((("K52.9", "558.9"),), 0.15, (40, 16), minor=True),
    "tobacco": Condition((("Z72.0", "V15.82"),), 0.2, (38, 14), minor=True),
    "family_problems": Condition((("Z63.2", "V61.8"),), 0.02, (40, 15), (), {"schizophrenia": 6}, minor=True),
    "trauma": Condition((("Z91.4", "V15.49"),), 0.02, (35, 15), (), {"schizophrenia": 5}, minor=True),
    "noncompliance": Condition((("Z91.1", "V15.81"),), 0.02, (42, 15), (), {"schizophrenia": 8}, minor=True),
}


@dataclass(frozen=True)
class Assay:
    mean: float
    sd: float
    normal: tuple[float, float]
    digits: int
    per_year: float
    shifted_by: dict[str, float] = field(default_factory=dict)  # from a condition's onset


ASSAYS = {
    "albumin": Assay(42, 4, (35, 50), 0, 0.6, {"cancer": -3, "heart_failure": -2, "kidney_disease": -2}),  # g/L
    "sodium": Assay(140, 2.5, (135, 145), 0, 0.3, {"heart_failure": -3}),  # mmol/L
    "creatinine": Assay(80, 13, (50, 110), 0, 0.3, {"kidney_disease": 60}),  # umol/L
    "hba1c": Assay(36, 4, (20, 42), 0, 0.15, {"diabetes": 22}),  # mmol/mol
    "cholesterol": Assay(5.2, 0.8, (3, 5), 1, 0.15),  # mmol/L
}
