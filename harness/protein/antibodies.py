"""Recognition of antibody chains from their sequence, by the frameworks of their variable domains."""

from functools import lru_cache

from harness.protein.similarity import compute_alignment_scores

HEAVY, LIGHT, SCFV = ANTIBODY_TYPES = "antibody_heavy", "antibody_light", "antibody_scfv"

# The four frameworks of one germline gene per family. The complementarity-determining regions between them vary.
_HEAVY_FRAMEWORKS = (
    "QVQLVQSGAEVKKPGASVKVSCKASGYTFT WVRQAPGQGLEWMG YAQKFQGRVTMTRDTSTSTAYMELSSLRSEDTAVYYCAR WGQGTLVTVSS",  # IGHV1
    "EVQLVESGGGLVQPGGSLRLSCAASGFTFS WVRQAPGKGLEWVS YADSVKGRFTISRDNSKNTLYLQMNSLRAEDTAVYYCAK WGQGTLVTVSS",  # IGHV3
    "QVQLQESGPGLVKPSETLSLTCTVSGGSIS WIRQPPGKGLEWIG YNPSLKSRVTISVDTSKNQFSLKLSSVTAADTAVYYCAR WGQGTLVTVSS",  # IGHV4
    "QVQLQESGGGSVQAGGSLRLSCAASGYTYS WFRQAPGKEREGVA YADSVKGRFTISQDNAKNTVYLQMNSLKPEDTAMYYCAA WGQGTQVTVSS",  # camelid
)
_LIGHT_FRAMEWORKS = (
    "DIQMTQSPSSLSASVGDRVTITCRASQ WYQQKPGKAPKLLIY GVPSRFSGSGSGTDFTLTISSLQPEDFATYYCQQ FGQGTKVEIK",  # IGKV1
    "DIVMTQSPLSLPVTPGEPASISCRSSQ WYLQKPGQSPQLLIY GVPDRFSGSGSGTDFTLKISRVEAEDVGVYYCMQ FGQGTKLEIK",  # IGKV2
    "QSVLTQPPSVSGAPGQRVTISCTGSS WYQQLPGTAPKLLIY GVPDRFSGSKSGTSASLAITGLQAEDEADYYCQS FGGGTKLTVL",  # IGLV1
    "SYELTQPPSVSVSPGQTARITCSGDA WYQQKPGQAPVLVIY GIPERFSGSSSGTTVTLTISGVQAEDEADYYCQS FGGGTKLTVL",  # IGLV3
    "QTVVTQEPSLTVSPGGTVTLTCASST WFQQKPGQAPRALIY WTPARFSGSLLGGKAALTLSGVQPEDEAEYYCLL FGGGTKLTVL",  # IGLV7
)
_HEAVY_CDR_LENGTHS, _LIGHT_CDR_LENGTHS = (5, 10, 10), (7, 7, 7)
_MIN_SCORE = 190
"""Of a local alignment with BLOSUM62. T-cell receptors and other immunoglobulin folds score less."""


def _join_frameworks(frameworks: str, cdr_lengths: tuple[int, ...]) -> str:
    return "".join(part + "X" * length for part, length in zip(frameworks.split(), (*cdr_lengths, 0), strict=True))


_TEMPLATES = (
    *(_join_frameworks(frameworks, _HEAVY_CDR_LENGTHS) for frameworks in _HEAVY_FRAMEWORKS),
    *(_join_frameworks(frameworks, _LIGHT_CDR_LENGTHS) for frameworks in _LIGHT_FRAMEWORKS),
)


@lru_cache(maxsize=4096)
def classify_antibody(sequence: str) -> str | None:
    """Classify a protein sequence by its variable domains, as one of `ANTIBODY_TYPES`; None if it has none.

    A nanobody is `HEAVY`. A chain with a heavy and a light variable domain is `SCFV`.
    """
    is_match = compute_alignment_scores(sequence, _TEMPLATES) >= _MIN_SCORE
    has_heavy, has_light = is_match[: len(_HEAVY_FRAMEWORKS)].any(), is_match[len(_HEAVY_FRAMEWORKS) :].any()
    if has_heavy:
        return SCFV if has_light else HEAVY
    return LIGHT if has_light else None
