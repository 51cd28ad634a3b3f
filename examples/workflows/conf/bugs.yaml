question: For which input does this code give a wrong result or crash?
