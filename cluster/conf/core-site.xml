<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://localhost:@PORT@</value></property>
  <property><name>hadoop.tmp.dir</name><value>@RUN@/tmp</value></property>
</configuration>
