import pytest

from halluspan import Rewrite
from halluspan.correction.clauses import removable
from halluspan.spans import to_mask, unbracket


def without(marked):
    answer, spans = unbracket(marked)
    gone = removable(answer, to_mask(spans, len(answer)))
    return Rewrite.from_edits(answer, ((start, end, "") for start, end in gone)).revised


@pytest.mark.parametrize(
    ("marked", "left"),
    [
        ("The mill closed in 1950, and ⟦a fire destroyed it later⟧.", "The mill closed in 1950."),
        ("The mill, which ⟦monks had built⟧, closed in 1950.", "The mill closed in 1950."),
        ("The mill closed in 1950 ⟦after a fire broke out⟧.", "The mill closed in 1950."),
        (
            "The mill and its weir closed in 1950 ⟦and was never used again⟧.",
            "The mill and its weir closed in 1950.",
        ),
        ("Le moulin a fermé en 1950, ⟦après un grand incendie⟧.", "Le moulin a fermé en 1950."),
        ("这座磨坊于1950年正式关闭，⟦设备全部卖给外地⟧。", "这座磨坊于1950年正式关闭。"),
        ("The mill (⟦1802⟧) closed in 1950.", "The mill closed in 1950."),
        ("It closed. ⟦Monks had built the mill⟧. Nothing remains.", "It closed. Nothing remains."),
        ("It closed. ⟦Monks had built the mill⟧. ⟦They left it in 1530⟧.\n", "It closed.\n"),
        ("It closed.\n\n⟦Monks had built the mill⟧. Nothing remains.", "It closed.\n\nNothing remains."),
        ("It closed.\n\n⟦Monks had built the mill⟧. ⟦They left it in 1530⟧.", "It closed."),
        ("Shut.\n⟦Monks had built the mill⟧. ⟦They left it in 1530⟧. Ruins remain.", "Shut.\nRuins remain."),
        ("磨坊于1950年正式关闭，⟦并且后来毁于一场大火⟧。", "磨坊于1950年正式关闭。"),
        (
            "Die Mühle schloss im Jahr 1950, ⟦obwohl sie viel Gewinn machte⟧.",
            "Die Mühle schloss im Jahr 1950.",
        ),
    ],
)
def test_a_whole_addition_goes_with_its_punctuation(marked, left):
    assert without(marked) == left


@pytest.mark.parametrize(
    "marked",
    [
        "⟦Monks had built the mill⟧. Nothing remains.",
        "It closed. ⟦Monks had built the mill⟧. They left in 1530.",
        "The causes were these:\n⟦A flood broke the wheel⟧.",
        "It closed.\n1. ⟦A flood broke the wheel⟧.\n2. Prices fell.",
        "According to the town's records, ⟦monks had built the mill⟧.",
        "The mill closed in 1950, and a fire destroyed it in ⟦1961⟧.",
        "It runs through Leeds, York, and ⟦Newcastle upon Tyne⟧.",
        "Er floh aus der Stadt, und ⟦zwar weil er einen Boten erschlagen⟧ hatte.",
        "The mill on the river (⟦Alte Mühle⟧) closed in 1950.",
        "The road runs between Leeds and ⟦the old town of York⟧.",
        "根据当地档案馆的记载，⟦这座磨坊是由修道院的僧侣们建造的⟧。",
        "Yes, but ⟦only monks could use it⟧.",
    ],
)
def test_text_that_the_rest_needs_stays(marked):
    assert without(marked) == unbracket(marked)[0]
