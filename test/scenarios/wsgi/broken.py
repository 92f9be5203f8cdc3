# The syntax error is the point: gunicorn listens before its worker finds it.
def app(environ, start_response)
    return []
