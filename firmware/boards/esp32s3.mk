include esp32.mk
MCU = ESP32S3
