"""English words that stand near names, in lower case."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PARTICLES = _words("al bin da de del della den der di do dos du el ibn la le ter van von")
"""Within a name, though they have no capital."""

TITLES = _words(
    """actor actress adviser ambassador aunt auntie bishop captain capt chairman chairwoman
    chancellor chief coach colonel col commissioner congressman congresswoman councillor cousin
    dame director doctor dr father general gen governor gov judge justice king lady leader lord
    manager mayor minister miss mr mrs ms officer pope premier president prince princess prof
    professor queen rep representative rev secretary sen senator sergeant sgt singer sir speaker
    spokesman spokeswoman star state uncle"""
)
"""Before a name, and no part of it."""

COMMON = _words(
    """a after also an and ap as at back before both but by center centre during for former from
    front he her here his i in it its l left me middle my of on our photo photograph picture r
    reuters right seated she standing that the their then there these they this to we when while
    with you jr sr monday tuesday wednesday thursday friday saturday sunday christmas easter
    january february march july september october november december"""
)
"""Never a name, even with a capital."""

PLACES = _words(
    """academy airport association avenue bank beach bridge building church city club college
    committee company council county court cup day department festival games hotel house
    institute island league museum nations party river road school square stadium states street
    theatre theater times university"""
)
"""The last word of a place or an organisation."""

BEFORE_PLACE = _words("at in near outside inside the across")
"""What follows these is seldom a person."""
