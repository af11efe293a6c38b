"""Headlines about nobody and nowhere in particular, made from parts."""

import random

#: For each section: who or what, what happened, and the circumstances.
PARTS = {
    "sport": (
        "League leaders|Cup holders|Young strikers|The national team|Veteran defenders|Marathon runners|"
        "Title rivals|Relay swimmers|Tennis qualifiers|Cycling champions",
        "win the final|lose the derby|break a club record|reach the semi-final|draw the opening match|"
        "name a new coach|stage a late comeback|clinch the championship",
        "after extra time|in a packed stadium|despite injuries|on penalties|ahead of the tournament|"
        "as the season ends",
    ),
    "business": (
        "Bank shares|Gold prices|Export orders|Retail profits|Bond yields|Start-up investments|"
        "Oil futures|House prices|Factory wages|Airline earnings",
        "hit a record high|fall for a third month|beat forecasts|slide sharply|recover their losses|"
        "hold steady|surprise investors|lift the market",
        "as inflation cools|after the rate cut|amid tariff fears|on strong demand|before the budget|"
        "in thin trading",
    ),
    "science": (
        "Astronomers|Marine biologists|Geneticists|Physicists|Climate researchers|Fossil hunters|"
        "Space engineers|Neuroscientists|Chemists|Geologists",
        "discover an ancient galaxy|map the ocean floor|decode a genome|measure a rare particle|"
        "find signs of water|test a quantum sensor|date a dinosaur bone|model the ice sheet",
        "with a new telescope|in a ten-year study|using satellite data|in the laboratory|"
        "after a failed experiment|on a polar expedition",
    ),
    "food": (
        "Home bakers|Street cooks|Noodle shops|Pastry chefs|Family restaurants|Coffee roasters|"
        "Market stalls|Cheese makers|Vegetarian kitchens|Soup lovers",
        "share a weeknight recipe|rediscover sourdough|perfect the dumpling|serve a spicy broth|"
        "swear by brown butter|rethink the salad|grill seasonal fish|reveal a secret sauce",
        "in twenty minutes|with five ingredients|for the holiday dinner|on a small budget|"
        "with fresh herbs|for breakfast",
    ),
    "politics": (
        "Ministers|Opposition parties|City councillors|Senators|Coalition partners|Election officials|"
        "Mayors|Diplomats|Backbenchers|Campaign groups",
        "debate the housing bill|call for a referendum|reject the reform|agree on a treaty|"
        "demand an inquiry|delay the vote|draft a pension law|challenge the veto",
        "in parliament|before the election|after a late sitting|as polls tighten|at the summit|"
        "under public pressure",
    ),
    "culture": (
        "Film directors|Jazz bands|Young novelists|Theatre companies|Museum curators|Street painters|"
        "Orchestras|Poets|Ballet dancers|Folk singers",
        "open the festival|take the top prize|unveil a bold exhibition|release a debut album|"
        "revive a lost classic|sell out the premiere|divide the critics|announce a world tour",
        "to standing ovations|at the gallery|after years of silence|on opening night|"
        "in an open-air concert|for a new audience",
    ),
}
SECTIONS = tuple(PARTS)


def story(section: str, chance: random.Random) -> tuple[str, str]:
    """A headline, and a sentence to go under it."""
    who, what, how = (chance.sample(part.split("|"), 2) for part in PARTS[section])
    return f"{who[0]} {what[0]} {how[0]}", f"{who[1]} also {what[1]} {how[1]}."
