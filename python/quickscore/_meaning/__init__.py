"""What the input means: the task, the classes, the scale of the scores and the group keys.

Every interface but the drop-in functions asks this package, and no other code guesses. Its rules
read only the options and facts about all rows. Those facts combine in any order, so no batch, file
or partition has more say than another. Nothing here knows how rows are added up.
"""
