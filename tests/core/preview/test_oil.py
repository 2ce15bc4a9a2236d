import terrasift
from terrasift.core.base.feedback import SILENT
from terrasift.core.oil.fitting import OilSettings
from terrasift.core.pipeline.run import Run
from terrasift.core.preview.oil import OilFitter
from terrasift.core.vector.features import Features


def test_list_patches_omits_labelled_patch(tmp_path):
    sar_path = terrasift.sample_data(tmp_path)["sar"]
    with Run(SILENT).started() as run:
        fitter = OilFitter(sar_path, OilSettings(land=False), run)
        largest = fitter.list_patches(run)[0]
        sample = {"geometry": {"type": "Polygon", "coordinates": largest.rings}, "properties": {"oil": 1}}
        fitter.fit(Features([sample]), "oil", run)
        remaining = fitter.list_patches(run)

    assert not largest.is_look_alike
    assert all(len(patch.rings[0]) < len(largest.rings[0]) / 2 for patch in remaining)
