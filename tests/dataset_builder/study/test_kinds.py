import pytest

from halluspan.dataset_builder.study.kinds import by_insertion_alone, classify, operations
from halluspan.rewriting.rewrite import Rewrite
from halluspan.spans import unbracket


@pytest.mark.parametrize(
    ("marked", "kinds"),
    [
        ("Born in ⟦1990⟧ in ⟦Oslo⟧⟦,⟧ a ⟦small⟧ town.", ["number", "name", "punctuation", "other"]),
        ("It opened in May⟦, and it shut in 1990⟧. ⟦Later⟧ it fell.", ["clause", "other"]),
        ("It cost 1,⟦000 more than the old⟧ one.", ["number"]),
        (
            "他在⟦1990年⟧拍了⟦三⟧部⟦一些⟧《⟦远山⟧》⟦，并获得了大奖⟧。",
            ["number", "number", "other", "name", "clause"],
        ),
        ("这座塔是城里最高的建筑。⟦这座塔是城里最高的建筑。⟧", ["repetition"]),
        ("⟦这座塔是城里最高的建筑。⟧这座塔是城里最高的建筑。", ["clause"]),
        ("⟦ ⟧", ["punctuation"]),
    ],
)
def test_kinds(marked, kinds):
    assert classify(*unbracket(marked)) == kinds


@pytest.mark.parametrize(
    ("revised", "alone", "counts"),
    [
        ("It is not red.", True, {"inserted": 1}),
        ("It is red.", False, {}),
        ("It is  red.", False, {}),
        ("Now It is blue.", False, {"inserted": 1, "replaced": 1}),
        ("It red.", False, {"deleted": 1}),
    ],
)
def test_operations(revised, alone, counts):
    rewrite = Rewrite.from_texts("It is red.", revised)
    assert (by_insertion_alone(rewrite), operations(rewrite)) == (alone, counts)
