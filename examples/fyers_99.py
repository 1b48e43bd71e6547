"""fyers-apiv3 answers -99 for a lost connection too, and -99 is FYERS's code for a rejection."""

from fyers_apiv3 import fyersModel

from orderproof.models import Adapter, Belief

LIMIT = {"type": 1, "stopPrice": 0, "productType": "CNC", "validity": "DAY"}
LIMIT |= {"disclosedQty": 0, "offlineOrder": False}


def connect(env):
    fyersModel.Config.API, fyersModel.Config.DATA_API = f"{env.url}/api/v3", f"{env.url}/data"
    return fyersModel.FyersModel(client_id=env.key, token=env.secret, log_path=str(env.dir))


def order_for(request):
    order = {"symbol": request.symbol, "side": 1 if request.side == "buy" else -1}
    return LIMIT | order | {"qty": int(request.quantity), "limitPrice": float(request.price)}


class Bot(Adapter):
    venue = "fyers"

    def start(self, env):
        self.client, self.rejected = connect(env), set()

    def submit(self, request):
        if self.client.place_order(order_for(request))["code"] == -99:
            self.rejected.add(request.id)

    def belief(self, request):
        return Belief("failed") if request.id in self.rejected else None
