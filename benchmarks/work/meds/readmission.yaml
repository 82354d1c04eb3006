# The task of meds.study. It needs no rule on death, which in these data comes after a subject's last record.
predicates:
  admission:
    code: { regex: "^HOSPITAL_ADMISSION//" }
  discharge:
    code: { regex: "^HOSPITAL_DISCHARGE//" }
  lab:
    code: { regex: "^LAB//" }

trigger: discharge

windows:
  input:
    start: end - 365d
    end: trigger
    start_inclusive: False
    end_inclusive: True
    has:
      lab: (5, None)
  target:
    start: trigger
    end: start + 30d
    start_inclusive: False
    end_inclusive: True
    label: admission
    index_timestamp: start  # as the end of `input`, ACES 0.7.3 gives a time 365 days too early
