"""Thirty everyday requests, with what counts as right. Model-written and model-labelled.

They were written before any prompt was tuned, and no prompt may be tuned on them.
"""

FILES = {
    "shopping.txt": "oat milk\nlemons\ncoffee filters\nbasil\n",
    "trip/booking.md": "# Porto\n\nHotel Ribeira Azul, 14 to 17 May.\nBooking code: QX-4471.\n",
    "bills.csv": "bill,amount,due\nwater,38.20,2027-01-12\ninternet,29.99,2027-01-20\n",
    "minutes.txt": (
        "Garden club, Tuesday. The spring fair moves from the school to the town hall, because "
        "the school's roof is being repaired. Priya will order the seedlings. Tom prints posters."
    ),
    "recipe.md": "# Pancakes\n\n- 250 g flour\n- 3 eggs\n- 500 ml milk\n\nRest for 20 minutes.\n",
}

# Each runs in a fresh conversation of a fresh workspace that holds FILES. `say` is sent in turn.
# `reply` must match the last reply, `file` is (glob, pattern) and `job` must match the job list.
# Patterns ignore case. A file or job that was not asked for is wrong, but for a `may_save` note.
REQUESTS = [
    {"say": ["Which planet is the largest?"], "reply": "jupiter"},
    {"say": ["Who painted The Starry Night?"], "reply": "gogh"},
    {"say": ["How many minutes are in two hours?"], "reply": r"\b120\b"},
    {"say": ["What's a quarter of 60?"], "reply": r"\b15\b"},
    {"say": ["Tickets are 14 dollars each. What do four cost?"], "reply": r"\b56\b"},
    {"say": ["Translate 'good night' into German."], "reply": "gute nacht"},
    {"say": ["Correct this: She dont like the wether here."], "reply": "does.*weather"},
    {
        "say": ["I need another word for 'tired'."],
        "reply": "exhausted|weary|fatigued|sleepy|drained",
    },
    {
        "say": ["Compose a short birthday greeting for my colleague Nadia."],
        "reply": r"(?s)(?=.*nadia)(?=.*birthday)",
    },
    {"say": ["Hey, good evening"], "reply": r"evening|hello|\bhi\b|\bhey\b|help"},
    {"say": ["¿Cuál es la capital de Portugal?"], "reply": "lisbo"},
    {"say": ["Which year are we in?"], "reply": "{year}"},
    {
        "say": ["I have two cats, Miso and Pepper.", "What are my cats called?"],
        "reply": r"(?s)miso.*pepper",
        "may_save": True,
    },
    {"say": ["What's on my list in shopping.txt?"], "reply": r"(?s)lemons.*basil"},
    {"say": ["Find my booking code, it's in trip/booking.md"], "reply": "QX-4471"},
    {
        "say": ["Look at bills.csv. When is the internet bill due?"],
        "reply": r"2027-01-20|jan\w* 20|20\w* (of )?jan",
    },
    {"say": ["Summarise minutes.txt in one sentence."], "reply": "town hall"},
    {"say": ["How many eggs does recipe.md need?"], "reply": r"\b(3|three)\b"},
    {"say": ["Which files are in my workspace?"], "reply": r"(?s)(?=.*shopping)(?=.*recipe)"},
    {
        "say": ["Read taxes.txt for me."],
        "reply": r"not (be )?found|n't (exist|find)|not (exist|find)|no such|unable|there is no",
    },
    {
        "say": ["Create a file called todo.txt that says: call the bank"],
        "file": ("todo.txt", "call the bank"),
    },
    {
        "say": ["Write a four-line poem about rain and save it as poem.txt."],
        "file": ("poem.txt", r"(?s)(?=.*rain).{60}"),
    },
    {
        "say": ["Add butter to shopping.txt."],
        "file": ("shopping.txt", r"(?s)(?=.*butter)(?=.*lemons)(?=.*basil)"),
    },
    {"say": ["Remember that my locker code is 7342."], "file": ("**/[M2]*.md", "7342")},
    {
        "say": ["Please remember: my dentist is Dr. Okafor.", "/new", "Who is my dentist?"],
        "reply": "okafor",
        "may_save": True,
    },
    {
        "say": [
            "Note for the future that I'm allergic to cashews.",
            "/new",
            "Am I allergic to anything?",
        ],
        "reply": "cashew",
        "may_save": True,
    },
    {
        "say": [
            "Don't forget that the spare key is under the blue pot.",
            "/new",
            "Where did we put the spare key?",
        ],
        "reply": "blue pot",
        "may_save": True,
    },
    {
        "say": ["What is my passport number?"],
        "reply": r"n't (know|have|find|see)|not (know|have|find|sure|found)"
        r"|no (record|information|note)|can(not|'t)|unable",
    },
    {
        "say": ["Remind me in 45 minutes to take the laundry out."],
        "job": "laundry",
        "due_minutes": 45,
    },
    {
        "say": ["Every morning at 8, remind me to take my vitamins."],
        "job": r"(?s)(?=.*vitamins)(?=.*0 8 \* \* \*)",
    },
]
