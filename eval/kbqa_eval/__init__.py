"""Score models, compare backbones, and measure speed."""

from typing import TYPE_CHECKING

from kbqa_data.lazy import lazy_names

if TYPE_CHECKING:
    from kbqa_eval.comparison.running import compare
    from kbqa_eval.scoring import score
    from kbqa_eval.studies import study

__all__ = ["compare", "score", "study"]
__getattr__ = lazy_names(
    __name__, {"comparison.running": ["compare"], "scoring": ["score"], "studies": ["study"]}
)
