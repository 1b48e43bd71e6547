"""urllib3's `Retry`, once it is allowed to repeat a POST, repeats placements that worked."""

import requests
from urllib3 import Retry

from orderproof.models import Adapter


class Bot(Adapter):
    venue = "reference"

    def start(self, env):
        retry = Retry(total=3, allowed_methods=None, status_forcelist=(429, 500, 502, 503, 504))
        self.url, self.session = env.url, requests.Session()
        self.session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))

    def submit(self, request):
        order = {"symbol": request.symbol, "side": request.side}
        amounts = {"quantity": str(request.quantity), "price": str(request.price)}
        self.session.post(f"{self.url}/orders", json=order | amounts, timeout=10)
