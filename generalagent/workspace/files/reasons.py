"""Why an undo, a redo or a restore leaves a file as it is. Each ends the sentence "Kept, because …"."""

CHOSEN = "you asked for it"
SHARED = "another agent may have changed them"
CHANGED = "they were changed since"
IN_USE = "another program has the database open"
IRREPLACEABLE = "something that the turn removed cannot be put back"
IN_THE_WAY = "something else is in the way"
NOT_ALLOWED = "they may not be written"
