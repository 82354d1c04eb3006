from prespec.compiler import compile_study

STUDY = 'use "synthetic"\nparams { patients = 500 }\nfeatures { sex = patients$gender }\n'


def test_a_param_named_patients_sizes_the_root_and_leaves_the_table_alone(tmp_path):
    (study := tmp_path / "sized.study").write_text(STUDY + "data { root = synthetic(patients = patients) }")
    assert compile_study(study).root.patients == 500
    assert compile_study(study, {"patients": "77"}).root.patients == 77


def test_it_earns_a_warning_where_no_root_reads_it(tmp_path):
    (study := tmp_path / "idle.study").write_text(STUDY)
    assert compile_study(study).warnings == ("the param `patients` is never used",)
