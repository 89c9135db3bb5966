"""The use cases. The CLI and the HTTP API only parse input, call an operation and render its result.

Every operation has the same form:

    def create_key(runtime: Runtime, principal: Principal, body: Unvalidated[KeyRequest]) -> NewKey:
        tenant = principal.require("admin")  # 1. Check the scopes. This is the only source of the tenant.
        request = parse_model(KeyRequest, body)  # 2. Validate the input.
        return NewKey(key=runtime.db.transact(api_keys.create, tenant.name, request.scopes))  # 3. A model.

It opens its own transactions, and reports a refusal as an `EnrichError`.
"""
