"""The project model: what is this expression, who calls this function, what does it reach?"""
