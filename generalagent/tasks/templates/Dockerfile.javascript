FROM node:22-slim AS node
WORKDIR /app
COPY package.json package-lock.json ./
# If a package needs its install script, add: && npm rebuild NAME
RUN npm ci --omit=dev --ignore-scripts && mkdir -p node_modules

FROM python:3.13-slim
COPY --from=node /usr/local/bin/node /usr/local/bin/node
RUN useradd --create-home agent
WORKDIR /home/agent/app
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY --from=node --chown=agent /app/node_modules node_modules
COPY --chown=agent . .
RUN chown agent .
USER agent
EXPOSE 8000
CMD ["python", "main.py", "--http", "--host", "0.0.0.0"]
