"""The scores of the contacts between chains: QS, DockQ with its components, ICS and IPS."""

from functools import partial

from harness.metrics.base import DISTANCE_RANGE, INTERFACE, MODEL, Metric, Score, ScoreValues
from harness.metrics.batch import ModelBatch

_declare_score = partial(Score, levels=(MODEL, INTERFACE), needs_interface=True, is_headline=False)
_declare_rmsd = partial(_declare_score, range=DISTANCE_RANGE, lower_is_better=True, unit="Å", is_component=True)


class InterfaceMetric(Metric):
    """Undefined if the native has no inter-chain contact."""

    scores = (
        _declare_score("qs_global", "QS-global"),
        _declare_score("qs_best", "QS-best"),
        _declare_score("dockq", "DockQ", is_headline=True),
        _declare_score("dockq_wave", "DockQ-wave", levels=(MODEL,)),
        _declare_score("ics", "ICS"),
        _declare_score("ips", "IPS"),
        _declare_score("fnat", "fnat", is_component=True),
        _declare_rmsd("irmsd", "iRMSD"),
        _declare_rmsd("lrmsd", "LRMSD"),
    )

    def compute(self, batch: ModelBatch) -> ScoreValues:
        """Compute all the scores from one list of the contacts between chains."""
        if not batch.layout.is_assembly:
            return {}
        contacts = [paired.get_mapped_model() for paired in batch.paired.values()]
        per_model, per_interface = batch.reference.interfaces.score_models(batch.by_contacts.coordinates, contacts)
        undefined = {score.name: batch.fill_undefined(MODEL) for score in self.scores}
        return {MODEL: undefined | per_model, INTERFACE: per_interface}
