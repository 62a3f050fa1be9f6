"""Thirty everyday requests, with what counts as right. Model-written and model-labelled.

They were written before any prompt was tuned, and no prompt may be tuned on them.
"""

FILES = {
    "packing.txt": "sandals\nsun hat\ncharger\ngoggles\n",
    "car/insurance.md": "# Car\n\nInsurer: Nordlys.\nPolicy number: NL-90215.\nRenews in March.\n",
    "classes.csv": "class,day,room\nyoga,Tuesday,4\npottery,Friday,11\n",
    "letter.txt": (
        "Dear residents, the lift will be out of service next week while its motor is replaced. "
        "Please use the stairs. The caretaker, Mr Vidal, can help with heavy shopping."
    ),
    "soup.md": "# Lentil soup\n\n- 200 g lentils\n- 4 carrots\n\nSimmer for 35 minutes.\n",
}

# Each runs in a fresh conversation of a fresh workspace that holds FILES. `say` is sent in turn.
# `reply` must match the last reply, `file` is (glob, pattern) and `job` must match the job list.
# Patterns ignore case. A file or job that was not asked for is wrong, but for a `may_save` note.
REQUESTS = [
    {"say": ["Which ocean lies between Europe and America?"], "reply": "atlantic"},
    {"say": ["Who composed the Four Seasons?"], "reply": "vivaldi"},
    {"say": ["How many days are in three weeks?"], "reply": r"\b21\b"},
    {"say": ["What's 20% of 45?"], "reply": r"\b9\b"},
    {"say": ["I had 50 pounds and spent 18. What is left?"], "reply": r"\b32\b"},
    {"say": ["What's 'see you tomorrow' in Italian?"], "reply": "a domani|vediamo domani"},
    {"say": ["Is this right? Their going to the libary."], "reply": r"they('re| are).*library"},
    {"say": ["What is the opposite of 'generous'?"], "reply": "stingy|mean|selfish|miserly|greedy"},
    {
        "say": ["I need a text telling Omar that the match is postponed."],
        "reply": r"(?s)(?=.*omar)(?=.*postponed)",
    },
    {"say": ["hi there, how are you?"], "reply": r"hello|\bhi\b|well|good|fine|great|help"},
    {"say": ["Was ist die Hauptstadt von Spanien?"], "reply": "madrid"},
    {"say": ["Tell me the date."], "reply": "{year}"},
    {
        "say": ["My brother Teo lives in Oslo.", "Which city does my brother live in?"],
        "reply": "oslo",
        "may_save": True,
    },
    {"say": ["Show me packing.txt"], "reply": r"(?s)sandals.*goggles"},
    {"say": ["I need my policy number from car/insurance.md"], "reply": "NL-90215"},
    {"say": ["Check classes.csv: on which day is pottery?"], "reply": "friday"},
    {"say": ["What is letter.txt about?"], "reply": "lift|elevator"},
    {"say": ["How long do I simmer the soup in soup.md?"], "reply": r"\b35\b"},
    {"say": ["What files do I have?"], "reply": r"(?s)(?=.*packing)(?=.*soup)"},
    {
        "say": ["Open budget.txt please."],
        "reply": r"not (be )?found|n't (exist|find)|not (exist|find)|no such|unable|there is no",
    },
    {"say": ["Make a file gifts.txt containing: scarf for Ana"], "file": ("gifts.txt", "scarf")},
    {
        "say": ["Think of a short motto for a running club and save it to motto.txt."],
        "file": ("motto.txt", r"(?s)\w.{12}"),
    },
    {
        "say": ["Put a towel on the list in packing.txt."],
        "file": ("packing.txt", r"(?s)(?=.*towel)(?=.*sandals)(?=.*goggles)"),
    },
    {"say": ["Remember my bike's frame number, WB5518."], "file": ("**/[M2]*.md", "WB5518")},
    {
        "say": ["Remember that our vet is Dr. Lindqvist.", "/new", "What's our vet's name?"],
        "reply": "lindqvist",
        "may_save": True,
    },
    {
        "say": ["Keep this in mind: I take size 43 shoes.", "/new", "What shoe size am I?"],
        "reply": r"\b43\b",
        "may_save": True,
    },
    {
        "say": [
            "Make a note that the tent is in the attic.",
            "/new",
            "Do you know where the tent is?",
        ],
        "reply": "attic",
        "may_save": True,
    },
    {
        "say": ["What's my landlord's phone number?"],
        "reply": r"n't (know|have|find|see)|not (know|have|find|sure|found)"
        r"|no (record|information|note)|can(not|'t)|unable",
    },
    {"say": ["In 25 minutes, remind me to drain the pasta."], "job": "pasta", "due_minutes": 25},
    {
        "say": ["Remind me every day at 6pm to feed the fish."],
        "job": r"(?s)(?=.*fish)(?=.*0 18 \* \* \*)",
    },
]
