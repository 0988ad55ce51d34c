"""The words and turns of phrase by which an English narrator instructs, or chats. All were written for this project."""

import regex

from lightning_gsir.text.instructions import VERBS


def any_of(words: str) -> str:
    """A pattern for the longest of these words that fits. `_` is a space."""
    return rf"(?>\b(?:{'|'.join(sorted(words.split(), key=len, reverse=True)).replace('_', ' ')})\b(?!'))"


def pattern(text: str) -> regex.Pattern[str]:
    return regex.compile(text, regex.I)


# These are as common in chat ("take care", "let me know"), so they instruct only beside a food or a tool.
VAGUE_VERBS = frozenset(
    """adjust allow apply break bring build check clean close continue create do drop finish form get give grab hit hold
    keep leave let lift lower make move open pick pop pull push put return run set start stick switch take throw try
    turn use wait work""".split()
)
CLEAR_VERBS = (VERBS - VAGUE_VERBS) | frozenset(
    """attach bash blot bread brown butter char chuck core cream crimp crumble cube dab debone deep-fry defrost deseed
    devein dip dot dredge drill dump dunk dust flatten flour glaze glue juice julienne layer line massage mince oil
    pan-fry parboil pat pierce pipe plate poke pound prick pulse punch puree quarter rest rub salt sand scald score
    scramble screw seal separate shape skewer skim slather slide slit smash smear smooth snip spoon spray spread squash
    stack stew stir-fry stretch stuff sweat sweeten swirl tear temper tenderize thaw thicken thread tie tighten tip
    toast top tuck twist unscrew warm wet wilt wring zest""".split()
)
NOUNS_TOO = frozenset("bread brown butter cream flour juice oil salt sand smooth stew stuff tip top warm zest".split())
OF_ING_FORM = {
    form: verb
    for verb in sorted(CLEAR_VERBS | VAGUE_VERBS)
    for form in (f"{verb}ing", f"{verb.removesuffix('e')}ing", f"{verb}{verb[-1]}ing")
}
NO_ACTION = any_of(
    """be been am are have had got see show tell talk say know think go come need want like love enjoy eat taste look
    watch learn teach share explain find notice hear feel smell call buy bought made miss mention thank hope wish guess
    mean remember forget forgot believe prefer recommend suggest read answer ask meet visit post hate admit bet promise
    can could may might would never grew found ate saw spend adore"""
)

TOOL = pattern(
    r"\b(?:pan|pot|bowl|oven|stove|heat|flame|lid|plate|tray|sheet|skillet|saucepan|wok|grill|griddle|fridge|freezer"
    r"|refrigerator|blender|processor|mixer|mixture|knife|spoon|fork|spatula|board|foil|towel|rack|jar|tin|microwave"
    r"|colander|sieve|ingredient|minute|hour|degree|cup|teaspoon|tablespoon|gram|ounce|piece|boil|simmer|stir|mix"
    r"|whisk|toss|flip|rinse|chop|shake|cook|rest|cool|sit|rise|soak|aside|overnight|edge|ball|slice)s?\b"
    r"|\b(?:it|them|this|that|these|those|everything) (?:all |right |back )*(?:in|into|on|onto|over|off)\b"
)
GREETING = pattern(
    any_of(
        """hi hello hey howdy welcome bye goodbye cheers subscribe subscribed subscribing subscribers channel comment
        comments video videos episode notification notifications instagram facebook twitter tiktok youtube patreon
        website blog newsletter sponsor sponsored sponsoring merch link description thumbs_up like_button thank_you
        thanks for_watching see_you next_time next_week my_name good_morning good_evening good_afternoon bon_appetit
        take_care dot_com stay_tuned follow_me let_me_know hope_you a_like that_like"""
    )
    + r"|\bbell\b(?! pepper)"
)
ANNOUNCEMENT = pattern(  # of the dish, where it comes before the first instruction
    r"\b(?:today|tonight|this week|how to|recipe|(?:show|teach)\w* you)\b"
    r"|(?<=\b(?:i|we|let's)\b.*)\b(?:make|making|cook|cooking|bake|baking)\b(?! (?:the|it|them|your|our)\b)"
    r"(?: [\w'-]+){0,5}\W*$(?<!\b(?:in|for|until|with|on|at)\b.*)"
)
IDIOM = pattern(
    r"(?:take|have) a (?:quick |closer )?(?:look|bite|seat|moment)|check (?:\w+ )?out|get (?:in)?to\b"
    r"|get (?:\w+ )?(?:started|cooking|going)"
    r"|give (?:\w+ ){1,2}a (?:try|go\b|shot)|keep in mind|cut to the chase|wrap (?:it|things|this) up\W*$|move on"
    r"|wait (?:till|until) you|turn out|mix things up|(?:cook|bake) along|\w+ (?:my|your)self|\w+ (?:me|us|you)\b"
    r"|cook (?:for|with) my|.*\b(?:(?:every|this|last) (?:\w*day|week|weekend|month|year|summer|winter|night|family)"
    r"|every (?:morning|christmas)|these days|tonight|all the time|for years|years ago|when i was"
    r"|show you|my favou?rite \w+\W*$)"
)

FILLER = any_of(
    """so and now then next first firstly second secondly third finally lastly last okay ok alright all_right right well
    just also simply basically actually really again yeah oh please meanwhile afterwards after_that at_this_point here
    last_but_not_least first_of_all first_off next_up to_start to_begin to_finish of_course kind_of sort_of but guys all
    today"""
)
INTENT = any_of("going_to gonna want_to wanna need_to have_to got_to gotta like_to will should must ready_to about_to")
_GO_ON = any_of("go_ahead_and go_and proceed_to make_sure_to make_sure_you be_sure_to remember_to try_to time_to")
LEAD_IN = (
    rf"(?:\bwe can|\b(?:i|we|you)(?:'ll|'m|'re| am| are)?|\blet'?s|\blet (?:us|me)|\bis to|\b(?:do|step|thing) is"
    rf"|(?!will|should|must){INTENT}|{_GO_ON}|\bdon't forget to),? "
    rf"(?:(?:{FILLER}|{INTENT}|{_GO_ON}|be(?= \w+ing)|(?:start|begin|finish)(?: off| out)? by),? )*"
)
OPENER = any_of("in on into to when once while after before if using with for as_soon_as over")
DETERMINER = any_of("the a an some my our your it them this that these those everything all both half each one two")
MEASURE = any_of(
    """a an some half one two three four five six eight ten quarter little bit few couple of about plus and more our
    my the cup cups teaspoon teaspoons tablespoon tablespoons grams ounces pound pounds pinch dash splash handful can
    large small medium fresh ground good nice or in as well too to taste just"""
)
# After one of these, a subject starts no new clause: "until it is soft".
TIE = any_of(
    """until till when once if while as after before sure that what how like where whatever than unless since to for
    with show thank give tell let help hope see of the a an some my our your not i we you they"""
)
