"""The general English that the judge knows: function words, synonyms and opposites."""

from functools import lru_cache
from threading import Lock

import Stemmer

from skillrag.corpus.terms import STOP_WORDS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATIONS = _words("not no never neither nor without non avoid 不 没 无 未 非")
FUNCTION_WORDS = STOP_WORDS | _words(
    """about also although am any because being both each either every however itself just may
    might must own per please rather shall should since some such than those though unless upon
    very via whereas whether while yes yet him us use uses used using approximately roughly around
    的 了 是 在 会 能 可 以 就 被 吗 呢 个 和 与 也 都 有 为 要 把 请"""
)
_VAGUE = """all always another anything already become call case certain come default else even
    everything exist get give go happen instead just keep let like lot make many mean much need new
    normally now object once one only other otherwise out pass place put raise result return run
    same say set simply something still take thing time too try type typically until usually value
    want way well whenever whichever work yourself 默 认 时 候 后 用 使 调 按 照"""
CLAUSE_OPENERS = _words(
    "but so because since unless whereas while although though however if when which that 但"
)
LIST_JOINERS = _words("and or 和 或")

# A line is one meaning, and what follows the bar is its opposite.
_MEANINGS = """
large larger largest big bigger biggest greater greatest | small smaller smallest
high higher highest max maximum | low lower lowest min minimum
longer longest | shorter shortest
more most | less least fewer fewest
increase grow | decrease reduce shrink
fast faster fastest quick quicker | slow slower slowest
strong stronger strongest | weak weaker weakest
before earlier prior previous | after later afterwards
newer newest latest | older oldest earliest
first start begin beginning | last end final
leading | trailing
ascending | descending
forward forwards | backward backwards
up upward | down downward
above | below
inside internal | outside external
north northern | south southern
east eastern | west western
true | false
even | odd
positive | negative
public | private
local | global
absolute | relative
same identical equal | different differ
enable activate | disable deactivate off
open | close shut
allow permit | forbid prohibit refuse reject deny disallow ban
include | exclude omit
require mandatory need necessary compulsory | optional
keep kept preserve retain | remove delete discard drop erase destroy strip
succeed success successful | fail failure
win won winner | lose lost loser
safe secure | insecure dangerous
valid | invalid
mutable | immutable
possible | impossible
compatible | incompatible
sensitive | insensitive
synchronous | asynchronous
explicit | implicit
automatic automatically | manual manually
import | export
input | output
upload | download
encode | decode
encrypt | decrypt
create make made generate produce
change modify alter edit
convert become coerce cast transform
raise throw thrown threw
run ran execute invoke
stop halt terminate abort
show shown display print
store save
contain hold
pass give given specify supply provide
return yield
send sent transmit
buy bought purchase
choose chosen select pick
check verify validate
undo revert reverse
ignore skip
error exception
folder directory
argument parameter
option flag
item element entry
function method
computer machine
whole entire
immediately instantly
go goes went gone
get got gotten
take took taken
find found
leave left stay remain
write wrote written
build built
hide hidden
"""
_NEGATED_ADJECTIVE = ("able", "ible", "ed", "safe", "ary", "ly", "ant", "ar", "own", "ful")

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = Lock()


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(word))


_SENSES = {
    stem(word): (stem(line.split()[0]), bool(side))
    for line in _MEANINGS.strip().splitlines()
    for side, words in enumerate(line.split("|"))
    for word in words.split()
}


_VAGUE_STEMS = frozenset(map(stem, _VAGUE.split()))


def is_vague(word_stem: str) -> bool:
    """It fits almost any answer, so sharing it shows little."""
    return word_stem in _VAGUE_STEMS


def sense(word: str) -> tuple[str, bool]:
    """What the word shares with its synonyms and opposites, and whether it is an opposite."""
    negated = word.startswith("un") and not word.startswith(("under", "uni"))
    if negated and word.endswith(_NEGATED_ADJECTIVE):
        meaning, opposite = sense(word.removeprefix("un"))
        return meaning, not opposite
    return _SENSES.get(stem(word), (stem(word), False))
