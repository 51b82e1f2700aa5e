"""Gunicorn's settings for `bench ui`, and the hook that adds `pages.js` and `pages.css` to MLflow's page.

Gunicorn runs this file by its path.
"""

from pathlib import Path
from typing import Any

threads = 4
timeout = 180
graceful_timeout = 2
control_socket_disable = True


def post_worker_init(worker: Any) -> None:
    script, style = (Path(__file__).with_name(name).read_text("utf-8") for name in ("pages.js", "pages.css"))
    additions = f"<script>{script}</script><style>{style}</style></head>"
    app = worker.wsgi
    (index,) = (rule.endpoint for rule in app.url_map.iter_rules() if rule.rule == "/")
    page = Path(app.static_folder, "index.html").read_text("utf-8").replace("</head>", additions, 1)
    app.view_functions[index] = lambda: (page, {"Cache-Control": "no-store"})
