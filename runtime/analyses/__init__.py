"""What a study asks of its cohort and its validated models. `kinds` lists the analyses."""
