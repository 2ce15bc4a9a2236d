"""The algorithm terrasift:multithreshold."""


def test_metaheuristic_finds_exact_thresholds(process, sample_data, tmp_path):
    parameters = {
        "INPUT": sample_data["BEFORE"],
        "BANDS": 4,
        "THRESHOLDS": 3,
        "OUTPUT": "TEMPORARY_OUTPUT",
        "REPORT": tmp_path / "report.html",
    }
    exact = process("multithreshold", METHOD=0, **parameters)
    metaheuristic = process("multithreshold", METHOD=1, **parameters)
    assert metaheuristic["VALUES"] == exact["VALUES"]
