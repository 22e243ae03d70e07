-- How busy or full each resource was.


