question: Which one change would make this code easier to read?
