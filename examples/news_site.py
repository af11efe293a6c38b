"""A small news site on broadsheet: a personal front page, article pages, impressions and clicks.

Start `broadsheet demo --serve`, then run `flask --app examples/news_site.py run` and open the address that
it prints. Read a few stories of one kind, and the front page follows you.
"""

import os
import uuid

from flask import Flask, Response, abort, g, render_template_string, request

from broadsheet.client import Client, Event, Recorder, Unavailable

PAGE = """<!doctype html>
<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>The Example Gazette</title>
<style>
  body { font: 18px/1.5 Georgia, serif; max-width: 40rem; margin: 2rem auto; padding: 0 1rem }
  a { color: inherit } li { margin: 0.8rem 0 } small { color: #666; display: block }
</style>
<h1><a href="{{ url_for('front_page') }}">The Example Gazette</a></h1>
{% if article %}<h2>{{ article.title }}</h2><p>{{ article.body }}</p><h3>Read next</h3>{% endif %}
<ol>{% for item in items %}
  <li><a href="{{ url_for('story', id=item.article.id, shown=shown) }}">{{ item.article.title }}</a>
  <small>{{ item.article.section }} · {{ item.reason }}</small></li>
{% endfor %}</ol>
"""


def create_app(address: str | None = None) -> Flask:
    app = Flask(__name__)
    news = Client(address or os.environ.get("BROADSHEET_ADDRESS", "localhost:50051"))
    recorder = app.extensions["recorder"] = Recorder(news)

    @app.before_request
    def know_the_reader() -> None:
        g.reader = request.cookies.get("reader") or uuid.uuid4().hex

    @app.after_request
    def remember_the_reader(response: Response) -> Response:
        response.set_cookie("reader", g.reader, max_age=365 * 86400, httponly=True, samesite="Lax")
        return response

    def page(limit: int, **story: object) -> str:
        items, shown = news.feed(g.reader, limit, exclude=request.args.getlist("id")).items, uuid.uuid4().hex
        recorder.record(Event(g.reader, item.article.id, "impression", feed=shown) for item in items)
        return render_template_string(PAGE, items=items, shown=shown, **story)

    @app.get("/")
    def front_page() -> str:
        return page(10)

    @app.get("/story")
    def story() -> str:
        # get_article gives anything stored; rank leaves out what is embargoed, expired or retracted.
        if not news.rank(g.reader, [request.args["id"]]):
            abort(404)
        article = news.get_article(request.args["id"])
        recorder.record([Event(g.reader, article.id, "click", feed=request.args.get("shown", ""))])
        return page(3, article=article)

    @app.errorhandler(Unavailable)
    def no_server(error: Unavailable) -> Response:
        return Response(str(error), 503, mimetype="text/plain")

    return app
